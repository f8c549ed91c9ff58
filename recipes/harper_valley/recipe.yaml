corpus:
  reader: harper_valley
features:
  sample_rate: 8000
