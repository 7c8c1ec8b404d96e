namespace Shop;

internal static class Receipt
{
    // It never disposes its stream either, but nothing holds that. The analyser suspects it all the same.
    public static long Size(string item)
    {
        MemoryStream stream = new();
        StreamWriter writer = new(stream);
        writer.WriteLine(item);
        writer.Flush();
        return stream.Length;
    }
}
