corpus:
  reader: librispeech
acts:
  discovery:
    when: never  # read books hold no dialogue
