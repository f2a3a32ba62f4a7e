name: rtmdet
version: 1
title: RTMDet-s
benchmark: circuli
backend: mmdet
origin: alternative
schedules: {quick: circuli/rtmdet_quick.py}
