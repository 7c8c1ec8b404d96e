// Each client makes an ActivitySource, which the runtime lists until it is disposed of.
// After: https://github.com/microsoft/kiota-http-dotnet/issues/184
// Holder: s_activeSources
// Batch: 2

using System.Diagnostics;

namespace Corpus;

sealed class SourcePerClient : ICase
{
    sealed class ApiClient(ActivitySource tracing)
    {
        public void Send(int order)
        {
            using var activity = tracing.StartActivity("send");
            activity?.SetTag("order", order);
        }
    }

    static readonly ActivitySource Shared = new("Shop.Api");

    public void Round(bool isFixed, int number)
    {
        var client = new ApiClient(isFixed ? Shared : new ActivitySource("Shop.Api")); // <- leak
        client.Send(number);
    }
}
