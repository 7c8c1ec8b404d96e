// Quotes go on into the channel of a client that has left. The twin's channel keeps the last 300.
// After: https://github.com/aspnet/SignalR/issues/2456
// Holder: outboxes | _items
// Batch: 2

using System.Collections.Generic;
using System.Threading.Channels;

namespace Corpus;

sealed class AbandonedChannel : ICase
{
    sealed record Quote(string Symbol, decimal Price, long Sequence);

    readonly Dictionary<string, Channel<Quote>> outboxes = [];

    static Channel<Quote> Open(bool isBounded) => isBounded
        ? Channel.CreateBounded<Quote>(new BoundedChannelOptions(300) { FullMode = BoundedChannelFullMode.DropOldest })
        : Channel.CreateUnbounded<Quote>();

    public void Round(bool isFixed, int number)
    {
        if (number == 0)
        {
            outboxes["present"] = Open(isFixed);
            outboxes["gone"] = Open(isFixed);
        }
        foreach (var symbol in new[] { "TEA", "OAT", "TIN" })
        {
            var quote = new Quote(symbol, 100m + number % 17, number); // <- leak
            foreach (var outbox in outboxes.Values)
            {
                outbox.Writer.TryWrite(quote); // <- leak
            }
        }
        while (outboxes["present"].Reader.TryRead(out _)) { }
    }
}
