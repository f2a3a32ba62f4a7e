name: rtmdet
version: 1
title: RTMDet-s, at strides of 4 to 16
benchmark: circuli
backend: mmdet
origin: alternative
schedules: {quick: circuli/rtmdet_quick.py, full: circuli/rtmdet_full.py}
