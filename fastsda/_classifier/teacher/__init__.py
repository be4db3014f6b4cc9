"""A pretrained model labels some target texts once, and the linear model learns from it.

An `embedders.Embedder` turns texts into numbers, and a `reader.Reader` those into logits. `lessons` decides
how far to trust them, `student` learns from them, and `deferral` asks again when predicting.
"""
