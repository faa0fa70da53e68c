"""Multiple choice by the model's own probabilities."""
