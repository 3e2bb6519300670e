"""The provider checks: does a provider enforce what it is told to?"""
