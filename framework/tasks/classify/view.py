"""A classifier on the served page and in reports."""

from framework.tasks.view import View, in_a_list


class ClassifyView(View):
    """The plain view already shows each class with its percentage."""

    title, action = "Try the classifier", "Classify"
    meanings = {  # noqa: RUF012
        "f1": "The mean over the classes of F1, which joins precision and recall, so a rare class counts as much as a "
        "common one. From 0 to 1; higher is better.",
        "loss": "Cross-entropy: how little probability the model gives to the right class. Lower is better.",
    }

    def purpose(self) -> str:
        names = self.task.fields["labels"].names
        return f"This model reads {self.subject}, and chooses a class: {in_a_list(names, 'or')}."
