corpus:
  reader: maptask
speak:  # with --set speak.enabled=true
  train_utterances: 4000
  held_out_utterances: 1000
decode:
  train_utterances: 4000
acts:
  left_out: [uncodable]  # the published split has the other 12 acts
  ngram_svm:
    timing: true
  network:
    timing: true
    networks: 4
