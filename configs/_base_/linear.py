"""The first three stages of ConvNeXt-Atto. The last, which knows objects, did worse on textures."""

model = dict(backbone="convnext_atto.d2_in1k", stages=[0, 1, 2], pretrained=True)
# Inner folds of the training data choose one of each list, and one of the framings.
poolings = [["centre"], ["peak"], ["mean", "spread"], ["mean", "spread", "peak"]]
penalties = [0.1, 1, 10]
