# Only what differs from dasr's defaults. Relative paths start at this folder.
corpus:
  reader: custom   # reads utterances.csv, Kaldi directories or lhotse manifests; my_corpus is the file beside this one
  dir: null        # the corpus's folder; or else give it with --corpus-dir

# features:
#   sample_rate: 8000   # for telephone speech
# neural:
#   kind: hybrid        # or pretrained
