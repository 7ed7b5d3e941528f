"""The supervisor's main thread: it starts runners, feeds them, and reads their messages."""
