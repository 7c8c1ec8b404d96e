// The root container keeps every disposable transient that it has made.
// After: a common kind of report
// Holder: _disposables | Services

using System;
using Microsoft.Extensions.DependencyInjection;

namespace Corpus;

sealed class TransientFromRoot : ICase
{
    sealed class Connection : IDisposable
    {
        public void Dispose() { }
    }

    static readonly ServiceProvider Services = new ServiceCollection().AddTransient<Connection>().BuildServiceProvider();

    public void Round(bool isFixed, int number)
    {
        using var scope = Services.CreateScope();
        (isFixed ? scope.ServiceProvider : Services).GetRequiredService<Connection>(); // <- leak
    }
}
