corpus:
  reader: barista
  snrs: [6, 9, 12, 15, 18, 21, 24]
neural:
  kind: pretrained
