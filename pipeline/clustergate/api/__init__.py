"""Every public function, by subject. The commands call these too."""
