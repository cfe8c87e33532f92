"""Why a pod fits nowhere, by name and amount, and the smallest changes that would let it fit."""
