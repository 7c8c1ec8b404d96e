// A short-lived service listens to an options monitor and drops the registration.
// After: https://github.com/umbraco/Umbraco-CMS/issues/20709
// Holder: _onChange | Monitor

using Microsoft.Extensions.DependencyInjection;
using Microsoft.Extensions.Options;

namespace Corpus;

sealed class OptionsOnChange : ICase
{
    public sealed class Settings;

    sealed class Editor
    {
        public Settings? Current { get; set; }
    }

    static readonly IOptionsMonitor<Settings> Monitor =
        new ServiceCollection().AddOptions().BuildServiceProvider().GetRequiredService<IOptionsMonitor<Settings>>();

    public void Round(bool isFixed, int number)
    {
        var editor = new Editor(); // <- leak
        var registration = Monitor.OnChange(settings => editor.Current = settings); // <- leak
        if (isFixed) registration?.Dispose();
    }
}
