"""Plain Python with no bases, so that it is read without mmengine and torch."""

# Inner folds choose one.
penalties = [0.1, 1, 10]
answer_for_f1 = True
