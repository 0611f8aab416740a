def row_sum_golden(x, **context):
    return x.sum(-1)


def transposing_golden(x, **context):
    return x.T


def biased_golden(x, bias=None, *, scale=2.0, **context):
    return x * scale if bias is None else x * scale + bias


def every_kind_golden(running_sum, terms, weight, sizes, *, decay_rate, reduction="mean", **context):
    total = sum(terms) * weight
    return total, running_sum * decay_rate + total
