"""Emotion from the sound of an utterance."""
