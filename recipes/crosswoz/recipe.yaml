corpus:
  reader: crosswoz
speak:  # with --set speak.enabled=true
  train_utterances: 2000
  held_out_utterances: 500
