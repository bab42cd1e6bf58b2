"""Runs Jobs on this machine: the operator's rules from `core`, with a subprocess where it would make a pod."""
