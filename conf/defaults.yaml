# Every option and its default. A recipe's recipe.yaml, and then --set KEY=VALUE, change them.

corpus:
  reader: custom               # a file in the recipe's folder or in local/, without .py
  name: null                   # for the recipe lhotse: the corpus, as lhotse names it, such as timit
  arguments: {}                # and more arguments for its download and prepare functions, such as {num_phones: 39}
  dir: null                    # the corpus's folder, as --corpus-dir gives it; null downloads it
  url: null                    # a mirror to download from
  parts: null                  # librispeech's parts, data directories or manifests to read; [cnet] for dstc2's networks
  known_roles: [system]        # roles whose acts are known context for the next turn, and are not classified
  synthetic: false             # true if the speech is synthesised: results then say so
  acoustic_scale: null         # of another recogniser's lattices, if they do not state theirs
  allow_commands: false        # run the shell commands in wav.scp
  noise: null                  # a recording of noise; null takes the corpus's
  snrs: []                     # in dB: for each, every held-out set gets a copy in that noise, such as test-6db
  respell: {}                  # words to replace in transcripts, such as {OH: O}; they also leave the vocabulary
  held_out: 0.1                # share of the training speech for a missing dev or test set; two hours at most
  seed: 0                      # chooses the speakers for them

speak:                         # speaks a corpus that has no audio, with espeak-ng
  enabled: false               # true turns it on
  train_utterances: null       # at most, in whole dialogues; null speaks them all
  held_out_utterances: null    # the same, for each other set
  snr: [15, 30]                # the range of each utterance's signal-to-noise ratio, in dB
  conditions: []               # more copies of the test set, as KIND_SNR: noise_5, steps_10, babble_0 or both_10

features:
  sample_rate: 16000           # all audio is resampled to this; use 8000 for telephone speech
  cepstra: 13                  # for each frame
  mel_bins: 23                 # filters that they are computed from
  dither: 1.0                  # deviation of added noise, in 16-bit steps
  mean_prior_frames: 20        # a speaker's mean starts as the training mean, with the weight of this many frames

lexicon:
  path: null                   # lines of WORD PHONE...; null takes the corpus's, or else CMUdict, or else letters
  guess_unknown: true          # learn pronunciations for the words that it lacks; false makes them noise

lm:
  arpa: null                   # a word model; null takes the corpus's, or else estimates one from the transcripts
  order: 3                     # of an estimated word model
  phone_order: 3               # of the phone model
  class_weight: 0.3            # each mention of an entity counts this much again, shared by its whole class; 0 turns it off
  unknown_probability: 0.02    # of a word outside the vocabulary, which a pretrained model spells out; 0 turns it off

train:
  last: tri3                   # the ladder stops after this model: mono, tri1, tri2 or tri3
  learn_pronunciations: true   # estimate pronunciation and silence probabilities after each model

mono:
  most_frames: 400000          # of short utterances to train on
  gaussians: null              # null: from the amount of speech
  iterations: 36               # of re-estimation
  realign: [0, 1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 16, 18, 20, 23, 26, 29, 32]  # iterations that begin by aligning again
  variance_smoothing: 60       # frames' worth of a pdf's average variance that each of its Gaussians gets
  frames_per_gaussian: 20      # a pdf's mixture stops growing at this

tri1:                          # triphones on deltas
  leaves: null                 # the most that the tree may have; null: from the amount of speech
  least_gain: 400              # in log-likelihood, for a split
  gaussians: null              # in all; null: from the amount of speech
  iterations: 16
  realign: [5, 11]
  variance_smoothing: 100
  frames_per_gaussian: 20

tri2:                          # triphones on LDA+MLLT
  dimension: 40                # of the projected features
  mllt: [1, 3, 5, 9, 14, 20]   # iterations that update the rotation
  leaves: null
  least_gain: 400
  gaussians: null
  iterations: 30
  realign: [6, 13, 20, 26]
  variance_smoothing: 100
  frames_per_gaussian: 20

tri3:                          # speaker-adaptive training
  fmllr: [2, 5, 9, 14]         # iterations that update the speakers' transforms
  leaves: null
  least_gain: 400
  gaussians: null
  iterations: 24
  realign: [6, 13, 20]
  variance_smoothing: 100
  frames_per_gaussian: 20

fmllr:                         # speaker transforms, in training and in decoding
  least_frames: 500            # of speech; a speaker with less gets the speaker-independent model
  most_frames: 60000           # of a speaker's audio to estimate from
  prior_frames: 50             # weight of the prior that holds a transform near the identity

adapt:                         # MLLR, in place of training
  model: null                  # another run's model/ to start from
  supervised: true             # false adapts on the model's own hypotheses, not on the transcripts
  iterations: 3                # 0 decodes with the model as it is
  classes: 64                  # regression classes, at most
  least_frames: 1500           # in a class

neural:
  kind: null                   # hybrid, ctc or pretrained; null trains none, but takes pretrained if there is a grammar
  pieces: 0                    # a ctc model spells words in this many sentencepiece pieces; 0 spells them in phones
  width: null                  # null, here and below: from the amount of speech and the device
  layers: null                 # of the network
  epochs: null                 # passes over the training set
  batch_seconds: null          # of speech, for each process
  processes: null              # started by torchrun; null takes one for each GPU
  learning_rate: 0.002         # at its peak
  dropout: 0.1                 # share of a layer's outputs that training drops
  mixed_precision: true        # train in bfloat16 where the hardware has it
  augment:
    speed: 0.12                # tempo and pitch each change by up to this share
    noise: 0.3                 # the share of utterances that get noise
    snr: [10, 30]              # the range of its signal-to-noise ratio, in dB
    masks: 1.0                 # the strength of SpecAugment; 0 turns it off

pretrained:
  model: facebook/wav2vec2-base-960h  # any CTC model, by its Hugging Face name or its folder
  phone_hours: 0.5             # of training speech for the phone head, at most
  fine_tune_epochs: 0          # on the training set
  fine_tune_rate: 0.00003      # the learning rate for that

grammar:
  path: null                   # null takes the corpus's grammar.yaml, if it has one
  beam: 150                    # in place of those of search.words
  lattice_beam: 30             # likewise
  most_mismatch: 5.0           # speech that fits the grammar worse is rejected; lower rejects more
  whisper:                     # a second model, which searches the grammar where the first is in doubt
    model: openai/whisper-small  # a Hugging Face name or a folder; null does without
    language: en               # as Whisper names it
    weight: 25                 # on its log probability, which joins the graph score
    sure: 20                   # it is not asked if the best meaning leads all others by this much

decode:
  model: null                  # the model to export: mono, tri1, tri2, tri3 or neural; null takes the last one trained
  compare: []                  # more models to decode and score, such as [mono, tri1]
  units: [words, phones]       # [words] leaves out phone lattices, and with them the detectors
  backend: dasr                # or k2, which searches on a GPU where it finds one
  k2_python: null              # the path of a Python that has k2; null takes dasr's own
  phone_silence: 0.05          # probability of silence after a phone, in the phone graph
  train_utterances: 2000       # training turns decoded for the detectors, at most
  folds: 3                     # each is decoded with language models from the rest of the training text

search:                        # a neural model multiplies the acoustic scales, here and under score, by its own factor
  words:
    acoustic_scale: 0.0833     # on the log-likelihoods, while searching
    beam: 15                   # paths that fall this far below the best are dropped
    min_active: 200            # the beam widens, up to twice, to keep this many states
    max_active: 7000           # and narrows to keep no more than this
    lattice_beam: 7            # a lattice keeps the paths within this of the best
    max_arcs_per_frame: 30     # a denser lattice is pruned to this
  phones:
    acoustic_scale: 0.125
    beam: 10
    min_active: 100
    max_active: 3000
    lattice_beam: 5
    max_arcs_per_frame: 20
  first_pass:                  # finds the words that a tri3 model adapts on
    beam: 10
    max_active: 1000
    passes: 2                  # 0 decodes without adapting

score:                         # the grids searched on dev; a language-model weight is 1 / acoustic_scale
  words:
    lm_weights: [7, 9, 11, 13, 15, 17, 20, 23]  # language-model weights to try
    insertion_penalties: [-1, -0.5, 0, 0.5, 1, 2]  # costs of a token to try
  phones:
    lm_weights: [3, 4, 5, 6, 7.5, 9, 11, 14]
    insertion_penalties: [-1.5, -1, -0.5, 0, 0.5]

export:
  nbest: 10                    # hypotheses in nbest.jsonl, and from dasr recognize

acts:
  members: [drda, phone_svm, ngram_svm, network]  # the detectors that the final act combines; also encoder and those below
  compare: []                  # more to train and score: lsa, drda_published, naive_bayes, cooccurrence, word_svm, maxent,
                               # keyword_lsa, word_hmm
  hedge: 0.5                   # share of the members' weighted mean in the final probabilities; the rest is their product
  threshold: 0                 # the final act is "not sure" below this probability
  left_out: []                 # acts that are neither learned nor scored; their turns are still history
  folds: 0                     # also cross-validate over all labelled turns, in this many folds
  fold_by: dialogue            # or speaker
  discovery:                   # acts from spectral clustering
    when: unlabelled           # or never; or always, which scores the clusters against a corpus's own acts
    clusters: null             # null chooses on dev where there are acts, and else by the eigengap
    least_clusters: 8          # that are tried
    most_clusters: 60          # that are tried
    names: {}                  # such as {cluster_03: greet}; clusters with one name become one act
  drda:                        # derivation rules of word hypotheses
    features: rules            # or keywords, classes, partial_sentences, unweighted_rules
    reestimation: 10           # variance of the prior that holds the matrix near the published one; 0 keeps that one
    keywords: null             # words that no partial sentence drops; null learns them from the training turns
    keyword_threshold: 0.3     # a learned keyword's least 1 - normalised entropy over acts; 0 takes every word
    filler_z: -2.0             # a word whose confidence has a lower z-score becomes Filler
    max_enumerated: 4          # up to this many non-keywords, parse all 2^n partial sentences; beyond, parse once
    rule_smoothings: [1, 0, 4, 16, 64]  # turns spread over all acts in a rule's entropy; dev picks, else the first
    entity_smoothing: 1.0      # turns' worth of an entity class's overall rate that is added to each act
    history_weight: 0.15       # against 1 - this for the lexical score; dev data tunes it from here; 0 turns it off
    use_context: true          # the history also holds the known preceding act, such as the system's
    train_hypotheses: 5        # best hypotheses of a training turn, beside its transcript
    test_hypotheses: 10        # best hypotheses of a turn to classify
  lsa:                         # latent semantic analysis of word hypotheses; keywords and fillers are as in drda
    features: class_ngrams     # or keywords, rules, ngrams
    sub_acts: 8                # the most for an act
    rank: 100                  # of the latent space
  phone_svm:                   # string-kernel SVM on phone hypotheses
    max_length: 4              # phones in the longest subsequence
    decay: 0.7                 # weight of each skipped phone
    softness: 1.0              # 0 matches phones exactly; 1 matches them as the recogniser confuses them
    mark_ends: true            # add a start and an end symbol to each string; the paper does not
    length_weight: 0.5         # share of the kernel that needs two strings to be about as long; the paper's is 0
    cost: 10.0                 # the SVMs' C
    context_weights: [0.3, 0.0, 0.7]  # a in (1 - a) + a * [same preceding act]; dev data picks one, else the first
    acoustic_scale: 0.05       # on log-likelihoods that weight the hypotheses; dev data tunes it from here
    train_hypotheses: 5        # best hypotheses of a training turn, beside its transcript
    test_hypotheses: 10        # best hypotheses of a turn to classify
    max_strings: 6000          # cap on training strings; the Gram matrices take 12 bytes times its square
    form: auto                 # exact; landmarks; or auto, which is exact if each turn's best hypothesis fits that cap
    landmarks: 1500            # strings that span the landmark form
    landmark_cost: 0.3         # its C
    lattices: false            # classify by the kernel's expectation over the whole phone lattice
  ngram_svm:                   # linear SVM on expected n-gram counts and context
    hypotheses: 10             # best hypotheses of a turn that are read
    timing: false              # read the turns' durations and the pauses between them
    cost: 0.03                 # the SVM's C
  network:                     # neural networks on the same features
    hypotheses: 10
    timing: false
    window: 3                  # earlier turns that are read
    size: 96                   # of a turn's vector
    epochs: 8
    networks: 2                # trained apart, and averaged
  encoder:                     # a pretrained text encoder, fine-tuned; name it in members to use it
    model: sentence-transformers/all-MiniLM-L6-v2  # a Hugging Face name or a folder
    hypotheses: 4
    window: 3
    most_tokens: 96            # of a turn with its context
    epochs: 4
    learning_rate: 0.0001      # for fine-tuning

emotion:
  encoder: openai/whisper-base # a Whisper model's name or folder, whose encoder adds features; null leaves prosody alone
  negative: [negative, anger, angry, annoyed, boredom, bored, contempt, disgust, fear, frustrated, sadness, sad]  # for the manager
  leave_speakers_out: false    # also score every speaker with models trained on all the others

dialogue:
  domain: null                 # a domain.yaml; null trains no dialogue manager
  speak: 0                     # turns for each of dev and test that espeak-ng says to the recogniser; 0 takes the corpus's own
  snr: [2, 16]                 # the range of their signal-to-noise ratio, in dB
  least_ways: 2                # turns that name a value, for the simulated user to want it
  word_error: 22.5             # in %; turns are drawn so that the simulated dialogues come near it
  emotion_model: null          # another run's model/ to hear emotions with; null takes this run's, if it has one
  emotion_confusions: [0.087, 0.979]  # without one, EmoDB's: how often other speech, and negative, is taken for negative
  reward: centred              # or published, which never pays for finishing
  training_dialogues: 40000    # that the policy learns from
  test_dialogues: 2000         # that each manager is scored on
  compare: false               # also train and score the ablations and the baselines
  sweep: []                    # more word errors to test at, such as [5, 15, 35, 45]

plan:                          # the shared-plan models
  system: null                 # the role that leads the task; null trains none
  opening: []                  # where a corpus has no subtasks: the acts that open one, and give it their name
  preparing: []                # and the acts that belong to the subtask after them
  detectors: true              # also classify the user's acts with acts.members, over the same number of folds
  folds: 10                    # by dialogue
  hypotheses: 20               # of a lattice's best, that the predicted act rescores
  order: 3                     # of the acts' language models

report:
  utterances: 200              # in the error browser, at most; fewer if the page would pass 20 MB
  audio: true                  # false leaves out the audio and the spectrograms

cluster:                       # for --cmd
  wait_seconds: 3600           # without any worker, before the run gives up
  workers: 4                   # this and the rest are for --cmd slurm: the jobs to start, each with one worker
  cores: 4                     # of a job
  memory: 16GB                 # of a job
  walltime: "04:00:00"         # of a job; one that ends is replaced
  queue: null                  # Slurm's partition; null takes its default
  account: null                # to charge
  interface: null              # the network that other nodes reach this machine on, such as ib0; null listens on loopback
  directives: []               # more for sbatch, such as [--constraint=avx512]
