"""Each of these draws any blocks in one medium, and knows nothing of what they say."""
