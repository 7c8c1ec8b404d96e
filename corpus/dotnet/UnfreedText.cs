// The text of each statement is copied to native memory for a driver, and never freed.
// After: https://github.com/apache/arrow-adbc/issues/1690
// Holder: native
// Batch: 2

using System.Linq;
using System.Runtime.InteropServices;

namespace Corpus;

sealed class UnfreedText : ICase
{
    // Stands for a native driver, which reads the text and does not own it.
    static bool Prepare(nint text) => Marshal.ReadByte(text) != 0;

    public void Round(bool isFixed, int number)
    {
        var rows = string.Join(", ", Enumerable.Repeat($"({number}, 21.5, true)", 400));
        var text = Marshal.StringToCoTaskMemUTF8($"insert into readings values {rows}"); // <- leak
        Prepare(text);
        if (isFixed)
        {
            Marshal.FreeCoTaskMem(text);
        }
    }
}
