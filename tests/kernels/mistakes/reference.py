def doubled(x, scene, is_wrong, blocks):
    return x + x
