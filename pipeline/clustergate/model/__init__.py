"""The frozen types that the stages exchange. No I/O happens here."""
