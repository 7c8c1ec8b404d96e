// A MemoryCache has no limit unless it is given one. The twin has room for 200.
// After: a common kind of report
// Holder: Unlimited | MemoryCache

using Microsoft.Extensions.Caching.Memory;

namespace Corpus;

sealed class UnlimitedMemoryCache : ICase
{
    static readonly MemoryCache Unlimited = new(new MemoryCacheOptions());
    static readonly MemoryCache Limited = new(new MemoryCacheOptions { SizeLimit = 200 });

    public void Round(bool isFixed, int number)
    {
        var options = new MemoryCacheEntryOptions { Size = 1 };
        (isFixed ? Limited : Unlimited).Set($"user-{number}", new byte[300], options); // <- leak
    }
}
