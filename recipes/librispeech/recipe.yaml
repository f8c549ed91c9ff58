corpus:
  reader: librispeech
