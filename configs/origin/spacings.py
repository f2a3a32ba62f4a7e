"""The circuli model that reads the scales, and the penalties that inner folds choose from."""

model = dict(detector="ringnet")
penalties = [0.1, 1, 10]
