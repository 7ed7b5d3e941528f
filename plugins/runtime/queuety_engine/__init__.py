"""What every worker needs: claims, their leases, and the writing of outcomes."""
