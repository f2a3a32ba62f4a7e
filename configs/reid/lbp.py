descriptor = "lbp"
penalties = (0.003, 0.03, 0.3, 3)
most_pairs = 6000
