// A token source that is linked to a lasting token is never disposed of.
// After: https://github.com/gigya/microdot/pull/127
// Holder: Stopping
// Quick: yes

using System.Threading;

namespace Corpus;

sealed class LinkedTokenSource : ICase
{
    static readonly CancellationTokenSource Stopping = new();

    public void Round(bool isFixed, int number)
    {
        var linked = CancellationTokenSource.CreateLinkedTokenSource(Stopping.Token); // <- leak
        linked.Token.ThrowIfCancellationRequested();
        if (isFixed) linked.Dispose();
    }
}
