// The lock of a job is forgotten only if the job starts, and one in six does not.
// After: https://github.com/OctopusDeploy/OctopusTentacle/pull/946
// Holder: jobLocks
// Batch: 2

using System;
using System.Collections.Concurrent;
using System.Threading;

namespace Corpus;

sealed class LockPerKey : ICase
{
    readonly ConcurrentDictionary<string, SemaphoreSlim> jobLocks = new();

    public void Round(bool isFixed, int number)
    {
        var ticket = Guid.NewGuid().ToString(); // <- leak
        var gate = jobLocks.GetOrAdd(ticket, _ => new SemaphoreSlim(1, 1)); // <- leak
        gate.Wait();
        var hasStarted = number % 6 != 2;
        gate.Release();
        if (hasStarted || isFixed)
        {
            jobLocks.TryRemove(ticket, out _);
        }
    }
}
