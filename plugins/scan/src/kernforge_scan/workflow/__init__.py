"""What happens around a scan: choosing, storing and triaging findings. Nothing here prints."""
