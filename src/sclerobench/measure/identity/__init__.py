"""Looking fish up in a catalogue of known individuals."""
