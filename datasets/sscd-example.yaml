name: sscd-example
version: 1
title: Seven labelled transects of five Atlantic salmon scales from the North Esk
kind: real
licence: MIT
citation: >-
  Example data of SSCD, labelled by its authors. Hanson et al. 2024,
  doi:10.1093/biomethods/bpae056.
note: >-
  A development set: the simulator was written with it in view. No model was trained or
  thresholded on it, except in rows marked cross-validated. Some transects may have been in SSCD's
  training set. SSCD's detections stop at a score of 0.3, which holds its AP below its recall.
counts: {samples: 7, specimens: 5}
adapter: voc
# One of the 472 circuli is flagged, and the published figures count it.
difficult: count
published: {sscd: detections.csv}
base_url: https://raw.githubusercontent.com/riyaeliza123/sscd-website/e522be7af053fa933d70ea5c034f575553a2799a
files:
  - path: anns/N Esk NC_2018_186_0.xml
    remote: data/eval_example/anns/N Esk NC_2018_186_0.xml
    sha256: 6e70e8cdcbac53afdcb5f2b48e8fecc5d18ec015b15fbf6ae943d9851409afca
  - path: anns/N Esk NC_2018_186_180.xml
    remote: data/eval_example/anns/N Esk NC_2018_186_180.xml
    sha256: 0ca9d4da494cc34b63b89c5aebe94ea87d55ff1827c1e67ac290a2d9bc72f52c
  - path: anns/N Esk NC_2018_186_90.xml
    remote: data/eval_example/anns/N Esk NC_2018_186_90.xml
    sha256: 0a966375525359c621c62f7608244e53e8b233dcc574a1a8b1fdf9a23bbecb53
  - path: anns/N Esk NC_2018_187_180.xml
    remote: data/eval_example/anns/N Esk NC_2018_187_180.xml
    sha256: c000286cc34585bc7177cc4f0959a425f2e145adaa8618bc1bfa0b63b7dbaf18
  - path: anns/N Esk NC_2018_192_180.xml
    remote: data/eval_example/anns/N Esk NC_2018_192_180.xml
    sha256: 1169b30437646847e4dd761a8999571af9225ac3a4d84d8e678dbeb7ddefd105
  - path: anns/N Esk NC_2018_212_90.xml
    remote: data/eval_example/anns/N Esk NC_2018_212_90.xml
    sha256: 3e1677edb340ca5b8495a3e0da3ec24c6fd8d7a45bc88c37ad51bf7c5eb78e44
  - path: anns/N Esk NC_2018_216_90.xml
    remote: data/eval_example/anns/N Esk NC_2018_216_90.xml
    sha256: 4352781406a1292acdf897e33e5d0c127625dee534154d379b0058182276dc5b
  - path: detections.csv
    remote: data/eval_example/detections.csv
    sha256: 86695bce5be1e05e5b95bf8576f1b1c688fa201cb1204c0bd9680c3f74bbfc15
  - path: imgs/N Esk NC_2018_186_0.jpg
    remote: data/eval_example/imgs/N Esk NC_2018_186_0.jpg
    sha256: 48b9c769adb8a45bcbdb812e4d79aeb17a83b00349abd1907e2defcf326af784
  - path: imgs/N Esk NC_2018_186_180.jpg
    remote: data/eval_example/imgs/N Esk NC_2018_186_180.jpg
    sha256: 4ecf3a3412c0795b4fcecbdd5340938767cd067ec1bc3161dd53549efdbf04a9
  - path: imgs/N Esk NC_2018_186_90.jpg
    remote: data/eval_example/imgs/N Esk NC_2018_186_90.jpg
    sha256: 6e158301460846ba7a4c75fcb9606b5c8354288715fec88f74221120fb50aa1a
  - path: imgs/N Esk NC_2018_187_180.jpg
    remote: data/eval_example/imgs/N Esk NC_2018_187_180.jpg
    sha256: c3b499b7e108bedd5691368f13ab9c1235c01549ac1d4ad11806a8c636380d97
  - path: imgs/N Esk NC_2018_192_180.jpg
    remote: data/eval_example/imgs/N Esk NC_2018_192_180.jpg
    sha256: 75cb3b1c7d09dc57fdfe90fc3bfcd11f44716eed686d5be190df7389a533ca65
  - path: imgs/N Esk NC_2018_212_90.jpg
    remote: data/eval_example/imgs/N Esk NC_2018_212_90.jpg
    sha256: 318240dc50ce7cfdb9ceab693be357f51116f02d4c1fab823dfe8faaee24ba02
  - path: imgs/N Esk NC_2018_216_90.jpg
    remote: data/eval_example/imgs/N Esk NC_2018_216_90.jpg
    sha256: 1069d7d7d30dcec54b03d53f8cb843bcb738487805cbf1a97b717a9d0ab316c5
  - path: LICENSE
    sha256: 08a8ea7b6d64df6aa842f3129c41afbc9aaddc9afc897e5ed370c467ead3257b
