def copy(x, *_):
    return x
