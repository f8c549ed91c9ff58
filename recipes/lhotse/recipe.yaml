corpus:
  reader: lhotse_corpus
