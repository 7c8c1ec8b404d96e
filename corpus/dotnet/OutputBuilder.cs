// The output of a process that runs for days goes into one StringBuilder.
// After: a common kind of report
// Holder: Output

using System.Text;

namespace Corpus;

sealed class OutputBuilder : ICase
{
    static readonly StringBuilder Output = new();

    public void Round(bool isFixed, int number)
    {
        if (isFixed) Output.Clear();
        Output.Append('x', 200).AppendLine(); // <- leak
    }
}
