// Makes an executable from an app with the SDK's own library, as `dotnet publish` would if it could
// reach the runtime packs. Its arguments are the host to start from, the app's folder, its name,
// and a folder for a single file if one is wanted.

using System;
using System.IO;
using System.Linq;
using System.Runtime.InteropServices;
using Microsoft.NET.HostModel.AppHost;
using Microsoft.NET.HostModel.Bundle;

(string host, string folder, string name) = (args[0], args[1], args[2]);
HostWriter.CreateAppHost(host, Path.Combine(folder, name), name + ".dll");
if (args.Length > 3)
{
    var bundler = new Bundler(name, args[3], BundleOptions.None, OSPlatform.Linux, Architecture.X64, Environment.Version);
    bundler.GenerateBundle(Directory.GetFiles(folder).Select(file => new FileSpec(file, Path.GetFileName(file))).ToList());
}
