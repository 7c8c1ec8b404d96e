// Holds 500 views by an event and 30 by handles while its threads allocate without pause.
// It answers each line of input with "pong".

using System;
using System.Runtime.InteropServices;
using System.Threading;

namespace Busy;

sealed class View
{
    int calls;

    public void Handle() => calls++;
}

sealed class Handled;

sealed record Churn(object Payload);

static class Program
{
    static readonly object?[] Recent = new object?[20_000];

    static event Action? Changed;

    static void Main()
    {
        for (int index = 0; index < 500; index++)
        {
            Changed += new View().Handle;
        }
        Changed?.Invoke();
        var started = new CountdownEvent(3);
        for (int index = 0; index < started.InitialCount; index++)
        {
            new Thread(() => Allocate(started)) { IsBackground = true }.Start();
        }
        started.Wait();

        Console.WriteLine("ready");
        while (Console.ReadLine() is not null)
        {
            Console.WriteLine("pong");
        }
    }

    static void Allocate(CountdownEvent started)
    {
        var random = new Random(1);
        for (long round = 1; ; round++)
        {
            int length = round % 5000 == 0 ? 200_000 : random.Next(200);
            Recent[random.Next(Recent.Length)] = new Churn(new byte[length]);
            // Spread over time, so that the handles land in the tables of different heaps.
            if (round <= 1_000_000 && round % 100_000 == 0)
            {
                GCHandle.Alloc(new Handled());
            }
            if (round == 1_000_000)
            {
                started.Signal();
            }
        }
    }
}
