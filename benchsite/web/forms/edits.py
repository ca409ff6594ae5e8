"""Editing something that a colleague may have edited since the page was opened."""

from typing import Any

from django import forms
from django.http import QueryDict
from django.utils.text import Truncator

_QUOTED_CHARACTERS = 1000


class EditForm(forms.BaseForm):
    """A form that changes only the fields that its user has edited. List it before `Form` or `ModelForm`.

    Bind it with what is stored now as its `initial` or `instance`. The page carries the values that it showed
    in hidden inputs. A field that the user left alone takes the stored value. A field that both the user and
    somebody else have changed gets an error that quotes the other's value, and saving again replaces that.
    A password is never put into the page, so it counts as edited whenever it is filled in.
    """

    conflict = "Meanwhile somebody {}. Save again to replace that with yours."

    def __getitem__(self, name: str) -> forms.BoundField:
        bound = super().__getitem__(name)
        bound.field.show_hidden_initial = not isinstance(bound.field.widget, forms.PasswordInput)
        return bound

    @property
    def edits(self) -> dict[str, Any]:
        """The cleaned values that differ from the stored ones."""
        return {name: self.cleaned_data[name] for name in self.changed_data}

    def full_clean(self) -> None:
        conflicts = self._rebase() if self.is_bound else {}
        super().full_clean()
        for name, theirs in conflicts.items():
            self.add_error(name, self.conflict.format(theirs))

    def _rebase(self) -> dict[str, str]:
        """Makes the data what a page opened now would have sent, and describes the conflicts by field."""
        sent, rebased, conflicts = self.data, QueryDict(mutable=True), {}
        for key in sent:
            rebased.setlist(key, sent.getlist(key) if isinstance(sent, QueryDict) else _texts(sent[key]))
        tracked = [bound for bound in self if bound.field.show_hidden_initial]
        from_a_page = any(bound.html_initial_name in sent for bound in tracked)
        for bound in tracked:
            field = bound.field
            texts = _texts(field.prepare_value(bound.initial))
            seen = _meaning(field, field.hidden_widget(), rebased, bound.html_initial_name)
            rebased.setlist(bound.html_initial_name, texts)
            stored = _meaning(field, field.hidden_widget(), rebased, bound.html_initial_name)
            own = _meaning(field, field.widget, rebased, bound.html_name)
            if own == stored or (from_a_page and own == seen):
                rebased.setlist(bound.html_name, texts)
            elif from_a_page and seen != stored:
                quoted = Truncator(", ".join(texts)).chars(_QUOTED_CHARACTERS)
                conflicts[bound.name] = f"changed this to “{quoted}”" if quoted else "cleared this"
        self.data = rebased
        return conflicts


class InlineEditForm(EditForm):
    """An edit whose errors become messages above the page as it is now.

    Its template is written by hand, and must carry each shown value in a hidden input `initial-NAME`.
    """

    conflict = "Nothing was saved: meanwhile somebody {}."


class AddForm(forms.BaseForm):
    """A form that adds something, or replaces what has the same name. List it before `ModelForm`."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["replaces"] = forms.CharField(required=False, widget=forms.HiddenInput)

    def may_replace(self, existing: str) -> bool:
        """Whether nothing would be lost, or the user has read this sentence about it. Else shows it."""
        if self.cleaned_data.pop("replaces") == existing or not existing:
            return True
        self.data = {name: self.data[name] for name in self.data} | {"replaces": existing}
        self.add_error(None, f"{existing} Save again to replace that.")
        return False


def _texts(value: object) -> list[str]:
    """A value as a browser would send it."""
    return (
        [str(one) for one in value]
        if isinstance(value, list | tuple)
        else ["" if value is None else str(value)]
    )


def _meaning(field: forms.Field, widget: forms.Widget, data: QueryDict, key: str) -> object:
    """What the data says about a field, regardless of how a browser spells line ends or an unticked box."""
    text = widget.value_from_datadict(data, {}, key)  # type: ignore[arg-type]
    try:
        value = field.to_python(text.replace("\r\n", "\n") if isinstance(text, str) else text)
    except forms.ValidationError:
        return text
    return None if value in field.empty_values else value
