"""A corpus as reading comprehension (AdaptLLM): each passage followed by tasks about it, among general instructions."""
