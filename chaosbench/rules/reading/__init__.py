"""What words assert, in English, Chinese and structured answers: yes, no, or unclear."""
