// Each configuration that reloads on change starts a file watcher.
// After: a common kind of report
// Holder: descriptors | threads | Watcher | Configuration

using System;
using System.IO;
using Microsoft.Extensions.Configuration;
using Microsoft.Extensions.FileProviders;

namespace Corpus;

sealed class ConfigurationPerCall : ICase
{
    static readonly string Folder = Directory.CreateTempSubdirectory().FullName;

    public void Round(bool isFixed, int number)
    {
        var files = new PhysicalFileProvider(Folder); // <- leak
        var settings = new ConfigurationBuilder().AddJsonFile(files, "settings.json", true, !isFixed).Build(); // <- leak
        GC.KeepAlive(settings["key"]);
    }
}
