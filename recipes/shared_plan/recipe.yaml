corpus:
  reader: maptask
  parts: [audio]
speak:
  enabled: true
  snr: [5, 20]
train:
  last: tri2
decode:
  units: [words]
  train_utterances: 30000
  folds: 10
acts:
  members: [network]
  network:
    timing: true
    networks: 1
plan:
  system: giver
  opening: [instruct, explain, check, align, query_yn, query_w]
  preparing: [ready]
