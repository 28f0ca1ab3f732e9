"""A draft SOAP note, with each statement tied to what was said: python examples/clinical_note.py [MODEL]"""

import sys

import domainlm

# Model-written, about nobody.
DIALOGUE = """\
Doctor: What brings you in today?
Patient: I have had a cough and a fever for four days, and my chest hurts on the right.
Doctor: Your temperature is 38.6 and I hear crackles at the right base.
Doctor: This is a mild pneumonia. Are you allergic to any medicine?
Patient: No allergies.
Doctor: Take amoxicillin 500 mg three times a day for five days, and come back in a week.
"""

model = sys.argv[1] if sys.argv[1:] else "HuggingFaceTB/SmolLM2-360M-Instruct"
[note] = domainlm.prompt("soap-note", model, {"dialogue": DIALOGUE})
if note.error:
    raise note.error
print(note.answer)
flagged = [statement for statement in note.statements if statement.flags]
print(f"\n{len(flagged)} of {len(note.statements)} statements are flagged. A clinician must read them all.")
