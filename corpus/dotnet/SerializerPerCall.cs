// An XmlSerializer with a root attribute loads a new assembly each time.
// After: https://github.com/dotnet/runtime/issues/95369
// Holder: assemblies | XmlSerializer

using System.IO;
using System.Xml.Serialization;

namespace Corpus;

sealed class SerializerPerCall : ICase
{
    static XmlSerializer Make() => new(typeof(int[]), new XmlRootAttribute("order")); // <- leak

    static readonly XmlSerializer Shared = Make();

    public void Round(bool isFixed, int number)
    {
        (isFixed ? Shared : Make()).Serialize(TextWriter.Null, new[] { number }); // <- leak
    }
}
