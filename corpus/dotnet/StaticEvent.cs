// A view subscribes to a static event and is closed without leaving it.
// After: a common kind of report
// Holder: ThemeChanged

using System;

namespace Corpus;

sealed class StaticEvent : ICase
{
    sealed class View
    {
        int paints;

        public void Repaint() => paints++;
    }

    static event Action? ThemeChanged;

    public void Round(bool isFixed, int number)
    {
        var view = new View(); // <- leak
        ThemeChanged += view.Repaint; // <- leak
        if (number == 0) ThemeChanged?.Invoke();
        if (isFixed) ThemeChanged -= view.Repaint;
    }
}
