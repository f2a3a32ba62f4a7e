"""Where one class is rare and F1 is the measure, the likeliest class is a poor answer."""

answer_for_f1 = True
