"""What everything else uses: errors, checks of arguments, and signals."""
